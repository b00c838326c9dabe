package main

func Example() {
	main()
	// Output:
	// server got {"full":["logs"]}
	// completed: {"full":["logs"]}
}
