package kubeapi

import (
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

// Options choose a cluster and a namespace as kubectl's flags do. In a pod, none is needed.
type Options struct {
	Kubeconfig string
	Context    string
	Namespace  string

	// overrides hold the rest of kubectl's flags.
	overrides clientcmd.ConfigOverrides
}

// Flags are kubectl's, bound to o. All but the three in daily use are hidden, to keep each command's help short.
func (o *Options) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubeconfig", pflag.ContinueOnError)
	rest := clientcmd.RecommendedConfigOverrideFlags("")
	rest.CurrentContext.LongName, rest.ContextOverrideFlags.Namespace.LongName = "", ""
	rest.ClusterOverrideFlags.APIServer.ShortName = "s"
	rest.Timeout.Default, rest.Timeout.Description = "", "How long to wait for one answer of the API server; 30s by default, and 0 for no limit"
	clientcmd.BindOverrideFlags(&o.overrides, flags, rest)
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })

	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "the kubeconfig file; evalatch options lists kubectl's other flags, which work too")
	flags.StringVar(&o.Context, "context", "", "the kubeconfig context")
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "the namespace on the cluster; by default the context's or the pod's")
	return flags
}

// Loader reads the kubeconfig that the options choose.
func (o Options) Loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.Kubeconfig
	o.overrides.CurrentContext, o.overrides.Context.Namespace = o.Context, o.Namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &o.overrides)
}
