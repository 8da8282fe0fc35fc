// Package release tests what fedq ships beside its code: the archive, the units, the alerts and the dashboard.
package release
