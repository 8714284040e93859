package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/doctor"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/server"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
	"github.com/evalatch/evalatch/internal/version"
)

// survey reads a cluster for the doctor.
type survey struct {
	ctx     context.Context
	client  *kubeapi.Client
	remote  *archiveFlags
	objects *doctor.Objects
}

func (o *doctorOptions) readCluster(cmd *cobra.Command, gates []string) error {
	client, err := kubeapi.New(o.remote.cluster)
	if err != nil {
		return fmt.Errorf("%w; to check manifests, give them with -f", err)
	}
	if _, _, err := client.Proxy(o.remote.operatorNamespace, operatorService); err != nil {
		return fmt.Errorf("--operator-namespace: %w", err)
	}
	s := survey{cmd.Context(), client, &o.remote, &o.objects}
	served := read[metav1.APIResourceList](s, "apis/"+v1alpha1.GroupVersion.String())
	if err := served.Err; err != nil && !apierrors.IsNotFound(err) {
		return &exitError{exitInconclusive, fmt.Errorf("nothing was checked, since the API server cannot be asked: %w", err)}
	}
	o.objects = doctor.Objects{OperatorNamespace: o.remote.operatorNamespace, Unread: map[string]error{}, Scenarios: s.scenarios}
	s.readWiring()

	var names []string
	for _, gate := range o.objects.Gates() {
		names = append(names, gate.Name)
	}
	at := o.report.About("Namespace " + client.Namespace)
	if err := o.objects.Unread[v1alpha1.KindReleaseGate]; err != nil {
		at.Say(doctor.Unchecked, "NotRead", "its gates could not be read: "+err.Error(), "ask for the ClusterRole view there")
	} else if i := slices.IndexFunc(gates, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return fmt.Errorf("namespace %s has no ReleaseGate %q; name another with -n, or give a file with -f", client.Namespace, gates[i])
	} else if len(names) == 0 {
		at.Say(doctor.Skipped, "NoGates", "it has no ReleaseGate", "name another with -n, or write one with evalatch init --tool")
	}
	doctor.Installed(&o.report, s.installation(served), &o.objects)
	return nil
}

func read[T any](s survey, path string) (result doctor.Read[T]) {
	result.Object, result.Err = kubeapi.Get[T](s.ctx, s.client, path)
	return result
}

func (s survey) installation(served doctor.Read[metav1.APIResourceList]) *doctor.Installation {
	namespace := s.remote.operatorNamespace
	in := &doctor.Installation{
		Namespace: s.client.Namespace, OperatorNamespace: namespace, ClientVersion: version.String(), Served: served,
		Definitions: map[string]doctor.Read[doctor.Definition]{}, Allowed: map[doctor.Right]doctor.Read[bool]{},
	}
	var reads sync.WaitGroup
	reads.Go(func() {
		for _, resource := range doctor.Resources() {
			in.Definitions[resource.Plural] = read[doctor.Definition](s, "apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+resource.Plural+"."+v1alpha1.GroupVersion.Group)
		}
	})
	reads.Go(func() {
		if in.Operator = read[doctor.Operator](s, "apis/apps/v1/namespaces/"+namespace+"/deployments/evalatch"); in.Operator.Err == nil && in.Operator.Object.StoreClaim() != "" {
			in.Claim = read[doctor.Claim](s, "api/v1/namespaces/"+namespace+"/persistentvolumeclaims/"+in.Operator.Object.StoreClaim())
		}
		const bindings = "apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/"
		in.Decisions, in.Authors = read[struct{}](s, bindings+"evalatch-decisions"), read[struct{}](s, bindings+"evalatch-authors")
		// Argo CD has the same group.
		argo := read[metav1.APIResourceList](s, "apis/argoproj.io/v1alpha1")
		in.HasArgo = argo.Err == nil && slices.ContainsFunc(argo.Object.APIResources, func(r metav1.APIResource) bool { return r.Name == "clusteranalysistemplates" })
	})
	reads.Go(func() {
		for _, right := range doctor.Rights() {
			allowed, err := s.client.May(s.ctx, right.Verb, right.Resource)
			in.Allowed[right] = doctor.Read[bool]{Object: allowed, Err: err}
		}
	})
	reads.Go(func() {
		in.Version = read[string](s, "api/v1/namespaces/"+namespace+"/services/"+operatorService+"/proxy"+server.VersionPath)
	})
	reads.Go(func() {
		in.UserAPI = s.remote.useCluster(func(archive *openArchive) error {
			if _, err := archive.Run(s.ctx, "doctor"); !errors.Is(err, store.ErrNotFound) {
				return err
			}
			return nil
		})
	})
	reads.Wait()
	return in
}

// readWiring takes a kind that is not installed to have no objects.
func (s survey) readWiring() {
	in := "/namespaces/" + s.client.Namespace + "/"
	for _, collection := range [][2]string{
		{"ReleaseGate.evalatch.dev", s.client.Path("releasegates")}, {"EvalDataset.evalatch.dev", s.client.Path("evaldatasets")},
		{"Deployment.apps", "apis/apps/v1" + in + "deployments"}, {"Job.batch", "apis/batch/v1" + in + "jobs"}, {"Service", "api/v1" + in + "services"},
		{"Rollout.argoproj.io", "apis/argoproj.io/v1alpha1" + in + "rollouts"}, {"AnalysisTemplate.argoproj.io", "apis/argoproj.io/v1alpha1" + in + "analysistemplates"},
		{"ClusterAnalysisTemplate.argoproj.io", "apis/argoproj.io/v1alpha1/clusteranalysistemplates"}, {"Canary.flagger.app", "apis/flagger.app/v1beta1" + in + "canaries"},
	} {
		items, err := kubeapi.List[json.RawMessage](s.ctx, s.client, collection[1])
		s.objects.Take(collection[0], items, err)
	}
	for _, name := range s.objects.ConfigMapsUsed() {
		if found := read[json.RawMessage](s, "api/v1"+in+"configmaps/"+name); found.Err != nil {
			s.objects.Take("ConfigMap", nil, found.Err)
		} else {
			s.objects.Take("ConfigMap", []json.RawMessage{*found.Object}, nil)
		}
	}
	// Flux's objects are in namespaces of their own, which the labels name. A HelmRelease's labels may name one more.
	for _, kind := range [][3]string{
		{"HelmRelease.helm.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io", "/v2/namespaces/%s/helmreleases"},
		{"Kustomization.kustomize.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io", "/v1/namespaces/%s/kustomizations"},
	} {
		for _, namespace := range slices.Sorted(maps.Keys(s.objects.LabelValues(kind[1] + "/namespace"))) {
			items, err := kubeapi.List[json.RawMessage](s.ctx, s.client, "apis/"+kind[1]+fmt.Sprintf(kind[2], namespace))
			s.objects.Take(kind[0], items, err)
		}
	}
}

// scenarios builds a dataset that holds its own, and asks the operator for any other. A draft has no version.
func (s survey) scenarios(_ string, ref v1alpha1.DatasetReference) (content *dataset.Content, frozen v1alpha1.VersionName, err error) {
	object, err := s.client.Dataset(s.ctx, ref.Name)
	if apierrors.IsNotFound(err) {
		return nil, "", doctor.ErrNoDataset
	} else if err != nil {
		return nil, "", err
	}
	if ref.Version == "" {
		ref.Version = object.Spec.Version
	}
	if object.Spec.Version == "" && len(object.Status.Versions) == 0 {
		return nil, "", nil
	}
	if len(object.Spec.Sources) == 0 && ref.Version == object.Spec.Version {
		content, err = dataset.FromSpec(&object.Spec, nil, trial.NewCompiler())
		if problems, refused := errors.AsType[strict.Problems](err); refused {
			return nil, "", problems[:1]
		}
		return content, ref.Version, err
	}
	if ref.Version == "" {
		return nil, "", nil
	}
	err = s.remote.useCluster(func(archive *openArchive) (err error) {
		content, err = archive.Version(s.ctx, ref)
		return err
	})
	return content, ref.Version, err
}
