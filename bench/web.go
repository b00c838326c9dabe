package main

func benchWeb(*bench) {}
