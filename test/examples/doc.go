// Package examples runs the scripts in examples/ against a whole Postern. It needs
// curl, Python, Node and PHP, so its tests have the build tag "integration".
package examples
