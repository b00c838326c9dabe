package main

func Example() {
	main()
	// Output:
	// published docs/intro.md
	// deny: "docs/.env": it matches the deny rule read_file(**/.env)
	// published blog/news.md
	// Allow publish {"file":"salaries.csv"}? Always would save [publish(./salaries.csv)]
	// deny: "salaries.csv": it was refused by owner
	// Allow publish {"file":"CHANGELOG.md"}? Always would save [publish(./CHANGELOG.md)]
	// published CHANGELOG.md
	// published CHANGELOG.md
}
