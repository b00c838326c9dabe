package main

type analyzeCmd struct{}

type graphCmd struct{}

type docsCmd struct{}
