package web

// inLayers sorts nodes into layers, so that each is in a later layer than those that come before it. Where the links form a cycle, one of
// them cannot be heeded, but its ends are still in different layers. The function before must return only nodes of the list.
func inLayers[Node comparable](nodes []Node, before func(Node) []Node) [][]Node {
	layerOf := map[Node]int{}
	onPath := map[Node]bool{}
	var place func(Node) int
	place = func(node Node) int {
		if layer, placed := layerOf[node]; placed {
			return layer
		}
		onPath[node] = true
		layer := 0
		for _, earlier := range before(node) {
			if !onPath[earlier] {
				layer = max(layer, place(earlier)+1)
			}
		}
		onPath[node] = false
		layerOf[node] = layer
		return layer
	}

	var layers [][]Node
	for _, node := range nodes {
		layer := place(node)
		for len(layers) <= layer {
			layers = append(layers, nil)
		}
		layers[layer] = append(layers[layer], node)
	}
	return layers
}
