package main

type memoryCmd struct{}
