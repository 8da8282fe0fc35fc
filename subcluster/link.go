package subcluster

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"fedq/federation/api"
)

const (
	heartbeat = time.Second
	// reportGap bounds the rate of reports, whatever the driver's pace.
	reportGap = 50 * time.Millisecond
	// leaderSilence is how long a leader may say nothing before the agent looks for another. gRPC's keepalive
	// takes far longer to notice a frozen or cut-off peer.
	leaderSilence = 3 * time.Second
	// Elections are short, so the planners are tried often; a refusal that only an admin can lift, seldom.
	reconnectPause = 100 * time.Millisecond
	refusalPause   = 2 * time.Second
)

// noRegistration is a number that none has, so the leader refuses it while any other agent is connected.
const noRegistration = math.MaxUint64

var errLeaderSilent = errors.New("the leader has gone silent")

func (a *agent) stayConnected(ctx context.Context) {
	var lastFailure string
	for ctx.Err() == nil {
		hello := a.hello()
		if hello == nil {
			pause(ctx, reconnectPause)
			continue
		}
		err := a.converse(ctx, hello)
		a.metrics.connected.Set(0)
		if status.Code(err) == codes.Aborted {
			a.fenced()
		}
		wait := refusalPause
		if code := status.Code(err); code == codes.Unavailable || code == codes.Unknown {
			wait = reconnectPause
		}
		if redirected := a.Planners.Redirect(err); !redirected {
			lastFailure = a.logChange(ctx, lastFailure, err, "not connected to a leader", "")
		}
		pause(ctx, wait+rand.N(wait))
	}
}

func (a *agent) fenced() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.controller.resign(time.Now())
	if a.registration == 0 && a.everRead {
		a.registration = noRegistration
	}
}

// hello returns nil while the agent must not register.
func (a *agent) hello() *api.Hello {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.mayRegister {
		return nil
	}
	hello := &api.Hello{
		Subcluster: string(a.ID), Instance: a.instance, Version: a.Version, ResourceManager: a.ResourceManager,
		PreviousRegistration: a.registration, PreviousEpoch: a.epoch,
	}
	if !a.everRead {
		hello.PreviousRegistration = noRegistration
	}
	return hello
}

// converse holds one stream until it fails.
func (a *agent) converse(ctx context.Context, hello *api.Hello) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	stream, err := api.NewAgentServiceClient(a.Planners).Connect(ctx)
	if err != nil {
		return err
	}
	watchdog := time.AfterFunc(leaderSilence, func() { end(errLeaderSilent) })
	defer watchdog.Stop()
	// A failed Send has its cause in the next Recv.
	_ = stream.Send(&api.AgentMessage{Body: &api.AgentMessage_Hello{Hello: hello}})

	var sending chan struct{}
	var lastRefusal string
	for {
		message, err := stream.Recv()
		if err != nil {
			if cause := context.Cause(ctx); cause != nil {
				err = cause
			}
			end(err)
			if sending != nil {
				<-sending // The next stream's first report must not be built for this one.
			}
			return err
		}
		if welcome := message.GetWelcome(); welcome != nil && sending == nil {
			a.welcome(welcome)
			sending = make(chan struct{})
			go func() {
				defer close(sending)
				a.sendReports(ctx, stream, end)
			}()
		}
		if targets := message.GetTargets(); targets != nil {
			lastRefusal = a.logChange(ctx, lastRefusal, a.accept(targets), "targets and reports disagree", "reports are accepted again")
		}
		watchdog.Reset(max(leaderSilence, message.GetTargets().GetLease().AsDuration()/10))
	}
}

func (a *agent) welcome(welcome *api.Welcome) {
	a.Planners.Learn(welcome.GetPlanners())
	a.mu.Lock()
	defer a.mu.Unlock()
	a.registration, a.epoch = welcome.GetRegistration(), welcome.GetEpoch()
	a.controller.Welcome(welcome)
	a.metrics.connected.Set(1)
	a.Logger.Info("registered", "registration", a.registration, "epoch", a.epoch)
}

func (a *agent) accept(targets *api.Targets) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	now, before := time.Now(), a.controller.newest
	if err := a.controller.Accept(now, targets); err != nil {
		return err
	}
	a.metrics.update(a.controller)
	if a.controller.newest != before {
		a.wakeLink() // to acknowledge
	}
	if refusal := targets.GetRefusal(); refusal != "" {
		return errors.New("the leader refused a report: " + refusal)
	}
	return nil
}

// sendReports builds each report just before it is sent, so none waits in a buffer of the agent's.
func (a *agent) sendReports(ctx context.Context, stream api.AgentService_ConnectClient, end context.CancelCauseFunc) {
	for ctx.Err() == nil {
		a.mu.Lock()
		report, mayRegister := a.controller.Report(time.Now()), a.mayRegister
		a.mu.Unlock()
		if !mayRegister {
			end(ErrStandby)
			return
		}
		if stream.Send(&api.AgentMessage{Body: &api.AgentMessage_Report{Report: report}}) != nil {
			return
		}
		pause(ctx, reportGap)
		select {
		case <-ctx.Done():
		case <-a.stepped:
		case <-time.After(heartbeat - reportGap):
		}
	}
}
