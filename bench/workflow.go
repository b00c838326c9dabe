package main

func benchWorkflow(*bench) {}
