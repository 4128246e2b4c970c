package management

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

// The tests in test/management take the routes and their roles from the document.
func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromFile("../../openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	described := map[string]any{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			if strings.HasPrefix(path, "/api/") {
				described[method+" "+path] = operation.Extensions["x-role"]
			}
		}
	}
	roles := map[role]string{
		anybody: "anybody", manager: "management", observer: "observer", policymaker: "policymaker",
		monitor: "monitoring", administrator: "administrator",
	}
	for _, r := range new(Server).routes() {
		name := r.method + " " + r.pattern
		if described[name] != roles[r.needs] {
			t.Errorf("%s needs %s, and its x-role in openapi.yaml is %v", name, roles[r.needs], described[name])
		}
		delete(described, name)
	}
	if len(described) > 0 {
		t.Errorf("these are described and not served: %q", slices.Sorted(maps.Keys(described)))
	}
}
