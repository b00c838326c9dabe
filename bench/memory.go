package main

func benchMemory(*bench) {}
