// A vhost's routes as a graph, and a layout of as much of it as can be read. It knows no element and no pixel.

/**
 * @typedef {object} Vertex
 * @property {"exchange" | "queue"} kind
 * @property {string} name
 * @property {API.Queue} [object] A missing exchange or queue has none.
 * @property {Map<Vertex, Edge>} outgoing
 * @property {Set<Vertex>} incoming
 *
 * @typedef {{labels: string[], fallback: boolean}} Edge A fallback is for dead letters, or to an alternate exchange.
 * @typedef {{column: number, row: number, parent?: Vertex, omitted: number}} Place
 */

/** @param {API.Exchange[]} exchanges @param {API.Queue[]} queues @param {API.Binding[]} bindings */
export function buildGraph(exchanges, queues, bindings) {
  /** @type {Map<string, Vertex>} */
  const vertices = new Map();
  /** @param {Vertex["kind"]} kind @param {string} name */
  function vertex(kind, name) {
    const found = vertices.get(kind + name) ?? { kind, name, outgoing: new Map(), incoming: new Set() };
    vertices.set(kind + name, found);
    return /** @type {Vertex} */ (found);
  }
  /** @param {Vertex} from @param {Vertex} to @param {string} label @param {boolean} fallback */
  function connect(from, to, label, fallback) {
    const edge = from.outgoing.get(to) ?? { labels: [], fallback };
    if (label) edge.labels.push(label);
    from.outgoing.set(to, edge);
    to.incoming.add(from);
  }
  /** @param {API.Declared} object @param {string} argument @param {string} policyKey */
  function setting(object, argument, policyKey) {
    const value = object.arguments[argument] ?? object.effective_policy_definition?.[policyKey];
    return typeof value === "string" ? value : undefined;
  }

  for (const object of exchanges) vertex("exchange", object.name).object = object;
  for (const object of queues) vertex("queue", object.name).object = object;
  for (const { source, destination, destination_type: kind, routing_key: key } of bindings) {
    if (source) connect(vertex("exchange", source), vertex(kind, destination), key, false); // The default exchange leads everywhere.
  }
  for (const object of exchanges) {
    const alternate = setting(object, "alternate-exchange", "alternate-exchange");
    if (alternate) connect(vertex("exchange", object.name), vertex("exchange", alternate), "unrouted", true);
  }
  for (const object of queues) {
    const exchange = setting(object, "x-dead-letter-exchange", "dead-letter-exchange");
    const key = setting(object, "x-dead-letter-routing-key", "dead-letter-routing-key");
    const to = exchange ? vertex("exchange", exchange) : exchange === "" && key && vertex("queue", key);
    if (to) connect(vertex("queue", object.name), to, "dead letters", true);
  }
  return [...vertices.values()].filter((each) => each.kind === "queue" || isConnected(each) || !/^(amq\.|$)/.test(each.name));
}

/** @param {Vertex} vertex */
const isConnected = (vertex) => vertex.incoming.size + vertex.outgoing.size > 0;

/**
 * What has the filter for its name or, if nothing does, in its name or a key that leads to it; and all that is up or down its stream.
 * @param {Vertex[]} vertices
 * @param {string} filter
 */
export function focus(vertices, filter) {
  /** @param {string} text */
  const matches = (text) => text.toLowerCase().includes(filter.toLowerCase());
  let seeds = vertices.filter(({ name }) => name === filter);
  if (seeds.length === 0) seeds = vertices.filter((each) => matches(each.name) || [...each.incoming].some((from) => from.outgoing.get(each)?.labels.some(matches)));
  const [upstream, downstream] = [new Set(seeds), new Set(seeds)];
  for (const each of upstream) each.incoming.forEach((from) => upstream.add(from));
  for (const each of downstream) each.outgoing.forEach((_, to) => downstream.add(to));
  return vertices.filter((each) => upstream.has(each) || downstream.has(each));
}

/**
 * Puts each vertex to the right of those that lead to it, and level with the first of them or below.
 * @param {Vertex[]} vertices
 * @param {{vertices: number, children: number}} most
 */
export function layOut(vertices, most) {
  const wanted = new Set(vertices);
  /** In the order of discovery. @type {Map<Vertex, Place>} */
  const places = new Map();
  /** @type {Vertex[]} */
  const finished = [];
  /** @type {Set<Vertex>} */
  const passedOver = new Set();
  /** @param {Vertex} vertex @param {Vertex} [parent] */
  function visit(vertex, parent) {
    const place = { column: 0, row: 0, parent, omitted: 0 };
    places.set(vertex, place);
    let children = 0;
    for (const to of vertex.outgoing.keys()) {
      if (!wanted.has(to) || places.has(to)) continue;
      if (children++ < most.children && places.size < most.vertices) {
        visit(to, vertex);
      } else {
        place.omitted++;
        passedOver.add(to);
      }
    }
    finished.push(vertex);
  }
  // Sources come first, then what is in a cycle that has none, and last what stands alone.
  /** @param {Vertex} vertex */
  const rank = (vertex) => (!isConnected(vertex) ? 2 : vertex.incoming.size > 0 ? 1 : 0);
  for (const vertex of vertices.toSorted((a, b) => rank(a) - rank(b))) {
    if (!places.has(vertex) && !passedOver.has(vertex) && places.size < most.vertices) visit(vertex);
  }

  // In reverse order of finishing, only an edge that closes a cycle leads to a vertex that is settled.
  const settled = new Set();
  for (const vertex of finished.reverse()) {
    settled.add(vertex);
    for (const to of vertex.outgoing.keys()) {
      const place = places.get(to);
      if (place && !settled.has(to)) place.column = Math.max(place.column, (places.get(vertex)?.column ?? 0) + 1);
    }
  }

  /** The first free row of each column. @type {number[]} */
  const free = [];
  const loosePerRow = 4;
  let loose = 0;
  let looseTop = 0;
  for (const [vertex, place] of places) {
    const below = Math.max(0, ...Object.values(free));
    if (isConnected(vertex)) {
      place.row = place.parent ? Math.max(places.get(place.parent)?.row ?? 0, free[place.column] ?? 0) : below;
      free[place.column] = place.row + 1;
      looseTop = Math.max(below, place.row + 1) + 0.4;
    } else {
      [place.column, place.row] = [loose % loosePerRow, looseTop + Math.floor(loose / loosePerRow)];
      loose++;
    }
  }
  return places;
}
