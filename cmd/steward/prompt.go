package main

import "github.com/steward/steward/permission"

// approver asks the person at the terminal.
func (a *app) approver() permission.Approver { return nil }
