package operator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrl "sigs.k8s.io/controller-runtime"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=evalatch-system,resources=leases,verbs=create,roleName=evalatch-leader
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=evalatch-system,resources=leases,resourceNames=evalatch,verbs=get;update,roleName=evalatch-leader

// LeaseName is the Lease, in the operator's namespace, that names the leader.
const LeaseName = "evalatch"

// A leader that cannot renew stops five seconds before another may start.
const leaseDuration, renewDeadline, retryPeriod = 15 * time.Second, 10 * time.Second, time.Second

// ErrDeposed ends a replica that has lost the lead. What it holds in memory is outdated, so it must start afresh.
var ErrDeposed = errors.New("this replica no longer leads")

// replica is the holder of the Lease. Only one process can listen at its addresses, so one that restarts resumes the lead at once.
type replica struct{ pod, shards, otlp string }

func (r replica) String() string { return r.pod + "," + r.shards + "," + r.otlp }

func parseReplica(holder string) replica {
	if parts := strings.Split(holder, ","); len(parts) == 3 {
		return replica{parts[0], parts[1], parts[2]}
	}
	return replica{}
}

// election watches client-go use the Lease. So it knows the leader, and ends this replica's term as soon as that is in
// doubt: client-go goes on for its renew deadline after it has seen another holder, and for as long again to release the Lease.
type election struct {
	resourcelock.Interface
	// term is the context of all that the manager runs.
	term   context.Context
	depose context.CancelCauseFunc

	mu     sync.Mutex
	holder string
	// expiry is nil until this replica has held the Lease.
	expiry *time.Timer
}

// holdElection changes the manager's options so that only the holder of the Lease runs its controllers.
func holdElection(api *rest.Config, options *Options, manager *ctrl.Options) (*election, error) {
	if net.ParseIP(options.PodIP) == nil {
		return nil, fmt.Errorf("with PostgreSQL, POD_IP must be the address at which other replicas reach this one, and it is %q", options.PodIP)
	}
	at := func(listener net.Listener) string {
		_, port, _ := net.SplitHostPort(listener.Addr().String()) // it listens on TCP
		return net.JoinHostPort(options.PodIP, port)
	}
	// One call that hangs must not use up the deadline.
	api = rest.CopyConfig(api)
	api.Timeout = renewDeadline / 2
	leases, err := coordinationv1.NewForConfig(api)
	if err != nil {
		return nil, err
	}
	e := &election{Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: options.Namespace, Name: LeaseName}, Client: leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: replica{options.Pod, at(options.Shards), at(options.OTLP)}.String()},
	}}
	e.term, e.depose = context.WithCancelCause(context.Background())
	manager.LeaderElection, manager.LeaderElectionID, manager.LeaderElectionResourceLockInterface = true, LeaseName, e
	manager.LeaseDuration, manager.RenewDeadline, manager.RetryPeriod = new(leaseDuration), new(renewDeadline), new(retryPeriod)
	manager.LeaderElectionReleaseOnCancel, manager.BaseContext = true, func() context.Context { return e.term }
	return e, nil
}

// run runs the manager until ctx or this replica's term ends.
func (e *election) run(ctx context.Context, mgr ctrl.Manager) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.term, cancel)()
	err := mgr.Start(ctx)
	if e.term.Err() != nil {
		return context.Cause(e.term)
	}
	return err
}

// Get implements resourcelock.Interface. Its error keeps client-go from releasing a Lease that is another's by now.
func (e *election) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := e.Interface.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.holder = record.HolderIdentity; e.expiry != nil && e.holder != e.Identity() {
		e.depose(fmt.Errorf("%w: the Lease has gone to %q", ErrDeposed, e.holder))
		return nil, nil, ErrDeposed
	}
	return record, raw, nil
}

// Create implements resourcelock.Interface.
func (e *election) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return e.write(ctx, record, e.Interface.Create)
}

// Update implements resourcelock.Interface.
func (e *election) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return e.write(ctx, record, e.Interface.Update)
}

func (e *election) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	end := time.Now().Add(renewDeadline)
	if err := send(ctx, record); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.expiry != nil {
		e.expiry.Stop()
	}
	if e.holder = record.HolderIdentity; e.holder != "" {
		e.expiry = time.AfterFunc(time.Until(end), func() {
			e.depose(fmt.Errorf("%w: the Lease could not be renewed for %s; check the API server", ErrDeposed, renewDeadline))
		})
	}
	return nil
}

// leader is the last holder that was seen, which may be gone. It is zero if there was none.
func (e *election) leader() replica {
	e.mu.Lock()
	defer e.mu.Unlock()
	return parseReplica(e.holder)
}
