package plan

import "slices"

// This file decides the partition of Juju's StatefulSet, which lets a rollout have one pod
// at a time, from the last to the first. Kubernetes counts the partition from the set's
// first ordinal: with pods 1 to 3, a partition of 2 lets only pod 3 be replaced.
//
// A pod below the partition that is deleted comes back from the old template. During a
// refresh Juju runs no hook in such a pod, so it has no Traefik. The partition therefore
// only ever falls during a rollout.

// partitionFor returns the partition that the set is to have, and the ordinal of the pod
// that keeps a rollout from going further, or -1.
func (set SetState) partitionFor(pods []PodState) (partition, awaited int) {
	last := max(set.Replicas-1, 0)
	highest := min(set.Partition, last)
	atRest, awaited := !set.Rolling, -1
	for place := set.Replicas - 1; place >= 0; place-- {
		ordinal := set.Start + place
		i := slices.IndexFunc(pods, func(pod PodState) bool { return pod.Ordinal == ordinal })
		outdated := i >= 0 && !pods[i].Deleting && set.Revision != "" && pods[i].Revision != set.Revision
		switch {
		case outdated && awaited >= 0:
			return min(place+1, highest), awaited
		case outdated:
			return min(place, highest), -1
		case i < 0 && set.Rolling && awaited < 0:
			// The missing pod is next in line, and is to come back from the new template.
			return min(place, highest), -1
		case i < 0 || pods[i].Deleting:
			atRest, awaited = false, ordinal
		case !pods[i].Labelled:
			awaited = ordinal
		}
	}
	if !atRest {
		return highest, -1
	}
	// Juju changes the template without a word, so the next rollout is held in advance.
	return last, -1
}
