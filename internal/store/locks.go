package store

// lock makes the transactions that name it take turns, across processes. One that decides by what it has read needs
// a lock, unless it first writes the row that it decides by, as a run's commit does. A transaction takes its locks in the order of this file.
type lock struct {
	name string
	// Those that share a lock wait only for one that does not.
	shared bool
}

var (
	schemaLock = lock{name: "schema"}
	lossesLock = lock{name: "losses"}
	// The sweep removes what nothing refers to, so it waits for those that are about to refer to something.
	sweepLock  = lock{name: "sweep"}
	noSweeping = lock{name: "sweep", shared: true}
)

// tracesLock covers a namespace's production traces, and the labels, judgments and sources that pin them.
func tracesLock(namespace string) lock { return lock{name: "traces/" + namespace} }

// failuresLock keeps two that add the same critical failures in different orders from a deadlock.
func failuresLock(namespace string) lock { return lock{name: "failures/" + namespace} }

func scoresLock(namespace string) lock  { return lock{name: "scores/" + namespace} }
func uploadsLock(namespace string) lock { return lock{name: "uploads/" + namespace} }
func queuesLock(namespace string) lock  { return lock{name: "queues/" + namespace} }

func recordsLock(namespace, gate string) lock { return lock{name: "records/" + namespace + "/" + gate} }
