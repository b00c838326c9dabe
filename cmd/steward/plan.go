package main

type planCmd struct{}
