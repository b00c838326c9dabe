package main

func benchAnalyzer(*bench) {}
