// Package hadoop tests fedq against real ResourceManagers, NodeManagers and applications.
package hadoop
