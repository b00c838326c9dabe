package main

type workflowCmd struct{}
