// Package web serves the admin's page and the read-only JSON API under /v1 that it uses. It holds no state:
// every answer comes from the planners' gRPC services, so any planner can serve it. Authentication is the
// caller's job.
package web

import (
	"context"
	"embed"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"fedq/federation/api"
)

//go:embed static
var files embed.FS

// The page may load nothing from elsewhere and run no inline code. Trusted types make the browser refuse to
// parse a string as HTML, so a name from a ResourceManager cannot become markup even through a bug.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const callTimeout = 20 * time.Second

// Handler serves /, /static/ and /v1/. planners must lead to the leader, as an *api.Conn does.
func Handler(planners grpc.ClientConnInterface) http.Handler {
	admin := api.NewAdminServiceClient(planners)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "static/index.html") })
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	mux.Handle("GET /v1/status", unary(admin.GetStatus))
	mux.Handle("GET /v1/planners", unary(api.NewOperatorServiceClient(planners).ListPlanners))
	mux.Handle("GET /v1/subclusters", unary(admin.ListSubClusters))
	mux.Handle("GET /v1/plan", streamed(admin.GetPlan))
	mux.Handle("GET /v1/plans", unary(admin.ListPlans))
	mux.Handle("GET /v1/grid", gridRoute(admin))
	mux.Handle("GET /v1/explain", unary(admin.Explain))
	mux.Handle("GET /v1/history", unary(admin.GetQueueHistory))
	mux.Handle("GET /v1/report", streamed(admin.GetQueueReport))
	mux.Handle("GET /v1/preemptions", unary(admin.ListPreemptions))
	mux.Handle("GET /v1/audit", unary(admin.ListChanges))
	mux.HandleFunc("GET /v1/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, status.Errorf(codes.NotFound, "there is no route %s", r.URL.Path))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
	})
}
