package main

func benchPermission(*bench) {}
