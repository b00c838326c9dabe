package main

func benchPlanning(*bench) {}
