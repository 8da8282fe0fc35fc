package operations

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"fedq/federation"
	"fedq/federation/api"
	"fedq/test/internal/cluster"
)

// The test keeps its own list, so that a change that is marked as a read by mistake is found.
var readingRPCs = []string{
	"GetStatus", "ListSubClusters", "ListChanges", "GetPlan", "ListPlans", "WatchPlans", "ExportSnapshot", "GetConfig", "DiffConfig",
	"ListConfigs", "Explain", "ListPreemptions", "GetQueueReport", "GetQueueHistory", "ListPlanners", "ServerReflectionInfo",
}

// allRPCs asks the planner which services it has.
func allRPCs(t *testing.T, conn *grpc.ClientConn) (methods []protoreflect.MethodDescriptor) {
	stream, err := reflection.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	must(t, err)
	must(t, stream.Send(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{}}))
	answer, err := stream.Recv()
	must(t, err)
	for _, service := range answer.GetListServicesResponse().GetService() {
		described, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service.GetName()))
		must(t, err)
		all := described.(protoreflect.ServiceDescriptor).Methods()
		for i := range all.Len() {
			methods = append(methods, all.Get(i))
		}
	}
	return methods
}

// caller has a role if its credentials are good.
type caller struct {
	name, role  string
	certificate *tls.Certificate
}

func (s *securePlanners) callers(t *testing.T) []caller {
	admin := federation.Identity{Role: federation.RoleAdmin, Name: "other"}
	viewer := federation.Identity{Role: federation.RoleViewer, Name: "other"}
	later := time.Now().Add(time.Hour)
	stranger := newAuthority(t)
	callers := []caller{
		{name: "no certificate"},
		{name: "admin of another CA", certificate: stranger.certificate(t, "admin", "other")},
		{name: "planner of another CA", certificate: stranger.certificate(t, "planner", "p9")},
		{name: "expired admin", certificate: s.signByHand(t, time.Now().Add(-time.Hour), admin)},
		{name: "no identity", certificate: s.signByHand(t, later)},
		{name: "two identities", certificate: s.signByHand(t, later, viewer, admin)},
		{name: "unknown role", certificate: s.signByHand(t, later, federation.Identity{Role: "root", Name: "other"})},
		{name: "admin signed by hand", role: "admin", certificate: s.signByHand(t, later, admin)},
	}
	for _, role := range []string{"planner", "agent", "admin", "viewer"} {
		callers = append(callers, caller{role, role, s.certificate(t, role, "east")})
	}
	return callers
}

func TestRoles(t *testing.T) {
	t.Parallel()
	s := startSecurePlanners(t, "p1")
	callers := s.callers(t)
	startAgentWith(t, "west", s.addresses, credentials.NewTLS(s.clientConfig(t, s.certificate(t, "agent", "west")))).awaitMode(t, api.Mode_MODE_OBSERVE)
	t.Run("every RPC", func(t *testing.T) { testEveryRPC(t, s, callers) })
	t.Run("every route", func(t *testing.T) { testEveryRoute(t, s, callers) })
	t.Run("Raft", func(t *testing.T) {
		for _, caller := range callers {
			if got := speaksRaft(t, s.addresses[0], s.clientConfig(t, caller.certificate)); got != (caller.role == "planner") {
				t.Errorf("%s: speaks Raft = %t", caller.name, got)
			}
		}
		if speaksRaft(t, s.addresses[0], nil) {
			t.Error("Raft answers in plain text")
		}
	})
	t.Run("an agent reports only for its own sub-cluster", func(t *testing.T) {
		client := api.NewAgentServiceClient(s.dial(t, s.certificate(t, "agent", "east")))
		for id, want := range map[string]codes.Code{"east": codes.OK, "west": codes.PermissionDenied, "East": codes.PermissionDenied} {
			stream, err := client.Connect(t.Context())
			must(t, err)
			must(t, stream.Send(&api.AgentMessage{Body: &api.AgentMessage_Hello{Hello: &api.Hello{Subcluster: id, Instance: "test"}}}))
			if _, err := stream.Recv(); status.Code(err) != want {
				t.Errorf("as %s: got %v, want %v", id, err, want)
			}
		}
	})
	t.Run("the audit trail names the certificate", func(t *testing.T) {
		s.awaitAdmin(t, "subclusters", "enforce", "west", "--reason", "pilot")
		list, err := api.NewAdminServiceClient(s.dial(t, s.certificate(t, "viewer", "v"))).ListChanges(t.Context(), &api.ListChangesRequest{})
		must(t, err)
		if author := list.GetChanges()[0].GetAuthor(); author.GetWho() != "admin/oncall" || author.GetWhy() != "pilot" || time.Since(author.GetAt().AsTime()) > time.Hour {
			t.Errorf("the last change is by %v", author)
		}
		for _, change := range list.GetChanges() {
			if !strings.HasPrefix(change.GetAuthor().GetWho(), "admin/") {
				t.Errorf("no admin made %v", change)
			}
		}
	})
}

func testEveryRPC(t *testing.T, s *securePlanners, callers []caller) {
	methods := allRPCs(t, s.dial(t, s.certificate(t, "viewer", "v")))
	if len(methods) <= len(readingRPCs) {
		t.Fatalf("found only %d RPCs", len(methods))
	}
	path := func(method protoreflect.MethodDescriptor) string {
		return fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())
	}
	for _, caller := range callers {
		conn := s.dial(t, caller.certificate)
		for _, method := range methods {
			allowed := []string{"admin"}
			switch {
			case method.Name() == "Connect":
				allowed = []string{"agent"}
			case method.Parent().Name() == "Health":
				allowed = []string{"admin", "viewer", "planner", "agent"}
			case slices.Contains(readingRPCs, string(method.Name())):
				allowed = []string{"admin", "viewer", "planner"}
			}
			err := call(t, conn, path(method))
			// A refused handshake shows as Unavailable. An allowed call may fail, since its request is empty.
			code := status.Code(err)
			refused := slices.Contains([]codes.Code{codes.PermissionDenied, codes.Unauthenticated, codes.Unavailable}, code)
			if refused == slices.Contains(allowed, caller.role) || code == codes.Unimplemented || caller.role != "" && code == codes.Unavailable {
				t.Errorf("%s calling %s got %v", caller.name, method.Name(), err)
			}
		}
	}
	if err := call(t, dialWith(t, s.addresses[0], insecure.NewCredentials()), path(methods[0])); status.Code(err) != codes.Unavailable {
		t.Errorf("plain text got %v", err)
	}
}

func testEveryRoute(t *testing.T, s *securePlanners, callers []caller) {
	base := "https://" + s.planners[0].HTTP
	guarded := append(apiRoutes(t), "/metrics", "/static/../v1/plan", "//v1/plan")
	check := func(name string, config *tls.Config, token string, refusals ...int) {
		for _, route := range guarded {
			got := fetch(t, config, http.MethodGet, base+route, bearing(token))
			// A route that needs a parameter answers 400 once it is reached.
			if reached := got == http.StatusOK || got == http.StatusBadRequest; len(refusals) == 0 && !reached || len(refusals) > 0 && !slices.Contains(refusals, got) {
				t.Errorf("%s: GET %s gave %d", name, route, got)
			}
		}
		if got := fetch(t, config, http.MethodPost, base+"/v1/plan", bearing(token)); got != http.StatusMethodNotAllowed && got != 0 {
			t.Errorf("%s: POST gave %d", name, got)
		}
	}
	for _, caller := range callers {
		refusals := map[string][]int{"": {0, http.StatusUnauthorized}, "agent": {http.StatusForbidden}}[caller.role]
		check(caller.name, s.clientConfig(t, caller.certificate), "", refusals...)
	}
	anonymous := s.clientConfig(t, nil)
	check("token", anonymous, s.token(t, "page"))
	asToken := func(c *tls.Certificate) string { return base64.RawURLEncoding.EncodeToString(c.Certificate[0]) }
	for name, token := range map[string]string{
		"token of another CA":    newAuthority(t).token(t, "page"),
		"expired token":          asToken(s.signByHand(t, time.Now().Add(-time.Hour), federation.Identity{Role: federation.RoleToken, Name: "old"})),
		"certificate as a token": asToken(s.certificate(t, "viewer", "public")),
		"nonsense token":         "not/a+token",
	} {
		check(name, anonymous, token, http.StatusUnauthorized)
	}
	for route, want := range map[string]int{"/": http.StatusOK, "/healthz": http.StatusOK, "/readyz": http.StatusOK, "/debug/pprof/": http.StatusNotFound} {
		if got := fetch(t, anonymous, http.MethodGet, base+route, nil); got != want {
			t.Errorf("GET %s gave %d, want %d", route, got, want)
		}
	}
	if got := fetch(t, nil, http.MethodGet, "http://"+s.planners[0].HTTP+"/v1/plan", nil); got != 0 && got != http.StatusBadRequest {
		t.Errorf("plain text gave %d", got)
	}
}

// apiRoutes takes the routes from where they are registered, since a mux cannot be asked for them.
func apiRoutes(t *testing.T) []string {
	source, err := os.ReadFile(filepath.Join(cluster.Root(t), "federation", "web", "web.go"))
	must(t, err)
	routes := regexp.MustCompile(`/v1/[a-z/-]*[a-z]`).FindAllString(string(source), -1)
	slices.Sort(routes)
	if !slices.Contains(routes, "/v1/plan") {
		t.Fatalf("found only the routes %q", routes)
	}
	return slices.Compact(routes)
}

// speaksRaft asks for a planner's status as another planner would.
func speaksRaft(t *testing.T, address string, config *tls.Config) bool {
	conn, err := net.Dial("tcp", address)
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(cluster.Patience)))
	_, err = io.WriteString(conn, "\xFE")
	must(t, err)
	if config != nil {
		conn = tls.Client(conn, config)
	}
	var answer struct{ ID string }
	_, err = io.WriteString(conn, `{"from":"test"}`)
	return err == nil && json.NewDecoder(conn).Decode(&answer) == nil && answer.ID != ""
}
