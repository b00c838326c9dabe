// Package memory remembers conversations, and recalls what matters to a new message.
//
// It has two layers. The archive holds every [Item]: turns, saved statements
// and summaries, searched by their words with no model. The brief holds each
// [Note] that matters now: time contexts and open loops, which a model draws
// from a conversation once it has gone idle.
//
// A chat loop needs two calls: [Service.Inject] before the model, and
// [Service.Add] after it. [Service.Run] does the background work.
//
// Everything belongs to one scope, such as a user or a task, and no call reads
// or changes any but the one that it names.
package memory
