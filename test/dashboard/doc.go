// Package dashboard tests the dashboard and the gateway's page in Chromium, against
// a whole server. Its tests have the tag integration.
package dashboard
