package main

type permissionCmd struct{}
