package api

import "testing"

func TestOriginsAreSpeltAsBrowsersSendThem(t *testing.T) {
	for text, want := range map[string]string{
		"https://app.example":         "https://app.example",
		"HTTPS://App.Example:443/":    "https://app.example",
		"http://localhost:80":         "http://localhost",
		"http://[::1]:443":            "http://[::1]:443",
		"capacitor://localhost":       "capacitor://localhost",
		"app.example":                 "",
		"*":                           "",
		"null":                        "",
		"https://*.example":           "",
		"https://app.example/shop":    "",
		"https://app.example?x":       "",
		"https://ann@app.example":     "",
		"https://b\u00fccher.example": "",
	} {
		if got, err := parseOrigin(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
