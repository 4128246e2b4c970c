// Package install builds the release files and follows the README with each of
// them, as a newcomer would. It needs git, make, curl, dpkg-deb and the default
// ports, so its tests have the build tag "integration".
package install
