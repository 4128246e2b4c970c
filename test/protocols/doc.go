// Package protocols checks with real clients that a message is the same whichever
// protocol it comes in and goes out by. Its tests have the tag integration.
package protocols
