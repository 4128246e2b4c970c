package postern_test

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"postern"
)

func Example() {
	dir, _ := os.MkdirTemp("", "postern")
	defer os.RemoveAll(dir)

	server, err := postern.Start(postern.Config{HTTP: []string{"127.0.0.1:0"}, DataDir: dir})
	if err != nil {
		log.Print(err)
		return
	}
	defer server.Close()

	url := "http://guest:guest@" + server.HTTPAddresses()[0] + "/-/-/hello?declare=true"
	response, err := http.Post(url, "text/plain", strings.NewReader("hi"))
	if err != nil {
		log.Print(err)
		return
	}
	defer response.Body.Close()
	fmt.Println(response.Status)
	// Output: 204 No Content
}
