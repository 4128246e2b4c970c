// Package browsertest drives a headless Chromium from a test that has the tag
// integration. It downloads no browser, and fails the test if PATH has none.
package browsertest
