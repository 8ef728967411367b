// Package simulation runs the charm through random histories, and judges it by what
// an outsider sees. Its files, each named <job>_test.go:
//
//	steps      what the operator and the world do
//	requirers  what requirers send, and so what they are owed
//	settings   the same for options
//	providers  the same for the authority, forward-auth and an upstream
//	served     which request a served route or a published URL is for
//	always     what must hold after every hook
//	settled    what must hold once hooks have stopped and no fault is outstanding
//	reach      whether the histories got to the cases that matter
package simulation
