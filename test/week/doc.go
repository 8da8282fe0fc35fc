// Package week runs the fedq binary against fedq demo, as an admin would over a week.
package week
