package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
)

const operatorService = "https:evalatch:8443"

// archiveFlags say whose records a command works on: a store's here, or a namespace's on a cluster.
type archiveFlags struct {
	store             string
	onCluster         bool
	cluster           kubeapi.Options
	operatorNamespace string
	// creates says that the command may be the first to use a local store.
	creates bool
}

// bind gives the flags to cmd and to the commands under it. A --store that cmd already has is shared.
func (f *archiveFlags) bind(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	if cmd.Flags().Lookup("store") == nil {
		flags.StringVar(&f.store, "store", defaultStore, "the SQLite file or postgres:// URL that keeps runs, traces and labels")
	}
	flags.BoolVar(&f.onCluster, "remote", false, "use the operator's store on the cluster; -n, --context and running under kubectl say so too")
	bindKubeconfig(cmd, &f.cluster)
	bindOperator(cmd, &f.operatorNamespace)
}

// openArchive is an Archive with where it is.
type openArchive struct {
	store.Archive
	// Exactly one of local and cluster is set.
	local   *store.Store
	cluster *kubeapi.Client
}

// isRemote says whether the command is about a cluster, as a kubectl plugin's is unless it names a store.
func (f *archiveFlags) isRemote(cmd *cobra.Command) bool {
	flags := cmd.Flags()
	// An unset variable after -n must not send labels to the local store.
	return f.onCluster || len(clusterFlagsGiven(cmd)) > 0 || (isPlugin(cmd) && cmd.Flag("remote") != nil && !flags.Changed("store") && !flags.Changed("remote"))
}

// use opens the archive for the length of work.
func (f *archiveFlags) use(cmd *cobra.Command, work func(*openArchive) error) error {
	flags := cmd.Flags()
	if f.isRemote(cmd) {
		if flags.Changed("store") {
			return errors.New("--store is opened from here, and the other flags name a cluster; give one or the other")
		}
		return f.useCluster(work)
	}
	location, open := flags.Lookup("store").Value.String(), store.OpenExisting
	if f.creates {
		open = store.Open
	}
	local, err := open(cmd.Context(), location)
	if errors.Is(err, store.ErrNoStore) {
		return fmt.Errorf("%w; make a run here first, name its store with --store, or use --remote", err)
	} else if err != nil {
		return err
	}
	keepOutOfGit(location)
	defer func() { _ = local.Close() }()
	return work(&openArchive{Archive: local.Archive(localNamespace), local: local})
}

func (f *archiveFlags) useCluster(work func(*openArchive) error) error {
	client, err := kubeapi.New(f.cluster)
	if err != nil {
		return err
	}
	remote := &server.ArchiveClient{Namespace: client.Namespace, Token: func(ctx context.Context, right server.Right) (string, error) {
		token, err := client.Token(ctx, right.Account, server.UserAudience)
		if apierrors.IsNotFound(err) {
			err = fmt.Errorf("%w; add %s to the chart's access.namespaces, or apply config/access there", err, client.Namespace)
		} else if apierrors.IsForbidden(err) {
			err = fmt.Errorf("%w; ask for the ClusterRole %s in that namespace", err, right.Account)
		}
		return token, err
	}}
	if remote.Operator, remote.Transport, err = client.Proxy(f.operatorNamespace, operatorService); err != nil {
		return err
	}
	err = work(&openArchive{Archive: remote, cluster: client})
	if unreached, ok := errors.AsType[*server.UnreachedError](err); ok {
		switch unreached.Status {
		case http.StatusForbidden:
			return fmt.Errorf("%w; ask for the Role evalatch-proxy there, or say where the operator is with --operator-namespace", err)
		case http.StatusNotFound:
			return fmt.Errorf("%w; say where it is installed with --operator-namespace", err)
		}
	}
	return err
}
