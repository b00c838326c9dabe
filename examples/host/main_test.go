package main

func Example() {
	main()
	// Output:
	// task_run_started
	// approval_requested
	//   allowed: refund {"order":7}
	// task_run_waiting
	// task_run_completed
	// ledger_entry_opened
	//   to do: Fix the failing routine receipt
	// remembered: Refunded order 7, which came broken.
	// refunds in the shop's table: 1
}
