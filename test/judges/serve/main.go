// Command serve puts the scripted agent and judges on a cluster.
package main

import (
	"log"
	"net/http"

	"github.com/evalatch/evalatch/test/judges"
)

func main() { log.Fatal(http.ListenAndServe(":8080", judges.Desk())) }
