package main

type approvalCmd struct{}
