package main

func benchExecute(*bench) {}
