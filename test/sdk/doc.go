// Package sdk holds evalatch's wire formats to the official SDKs. It is a module of its own so that evalatch does not depend on them.
package sdk
