// Package web tests the admin's page in headless Chromium, against real planner processes and real agents.
package web
