// Package sdkcheck holds the strict loopback servers, and so the adapters that
// are tested on them, to the providers' official SDKs. It is a module of its own,
// so that the SDKs never enter Steward's.
//
// For each API, the SDK and the adapter have the same conversation. The server
// must read the same requests from both, and both the same replies from the
// server. The SDK's types must also hold every field that the adapter sends.
package sdkcheck
