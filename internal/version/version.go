// Package version names this release. It is a constant, so that every way to
// build Postern gives the same answer.
package version

// Number is also the first heading of CHANGELOG.md, which names the packages.
const Number = "0.1.0"
