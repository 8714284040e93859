//go:build e2e

package e2e

import (
	"os"
	"regexp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/test/kube"
)

// backupIsStreamed follows docs/operating.md, out of the operator's pod and into it.
func backupIsStreamed(n *kube.Namespace) {
	n.Apply(sample(n.T, "dataset"))
	kube.Await(n, "support", "is frozen", func(dataset *v1alpha1.EvalDataset) bool { return len(dataset.Status.Versions) > 0 })
	backup := kubectl(n.T, chartNamespace, "exec", "deployment/evalatch", "--", "evalatch", "store", "backup", "-", "--store", "/data/evalatch.db")
	held := command(n.T, backup, os.Getenv("EVALATCH"), "store", "verify", "-", "-o", "json")
	restored := command(n.T, backup, "kubectl", "exec", "-i", "-n", chartNamespace, "deployment/evalatch", "--",
		"evalatch", "store", "restore", "-", "--store", "/data/"+n.Name+".db", "-o", "json")
	if restored != held || !regexp.MustCompile(`"dataset_versions",\s+"rows": [1-9]`).MatchString(held) {
		n.T.Errorf("the backup holds %s, and the pod restored %s", held, restored)
	}
}
