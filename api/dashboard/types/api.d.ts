/** What the dashboard reads of the management API's answers. */
declare namespace API {
  interface Page<Item> { items: Item[]; page: number; page_count: number; filtered_count: number }
  interface Named { vhost: string; name: string }
  interface Warning { kind: string; text: string }
  type Counter = "publish" | "publish_in" | "publish_out" | "deliver_get" | "ack" | "redeliver" | "return_unroutable" | "drop_unroutable";
  interface Traffic { message_stats?: Partial<Record<`${Counter}_details`, { rate: number }>> }
  interface Depth { messages?: number; messages_ready?: number; messages_unacknowledged?: number }

  interface Overview extends Traffic {
    product_version?: string;
    cluster_name: string;
    queue_totals: Depth;
    object_totals: Record<"connections" | "channels" | "consumers" | "exchanges" | "queues", number>;
    listeners?: { protocol: string; ip_address?: string; port?: number; path?: string }[];
    postern?: { delayed?: number; outbox?: number; disk_alarm?: boolean; memory_alarm?: boolean; sync?: { count: number; seconds: number } };
  }
  interface ClusterNode { name: string; uptime?: number; mem_used?: number; mem_limit?: number; disk_free?: number; disk_free_limit?: number }

  interface Declared extends Named, Traffic {
    type: string;
    durable: boolean;
    auto_delete: boolean;
    exclusive?: boolean;
    internal?: boolean;
    arguments: Table;
    policy?: string | null;
    operator_policy?: string | null;
    effective_policy_definition?: Table;
    warnings?: Warning[];
  }
  type Exchange = Declared;
  interface Queue extends Declared, Depth {
    consumers?: number;
    message_bytes_ready?: number;
    consumer_details?: Consumer[];
  }
  interface Binding {
    vhost: string;
    source: string;
    destination: string;
    destination_type: "queue" | "exchange";
    routing_key: string;
    arguments: Table;
    properties_key: string;
  }

  interface Connection extends Named {
    user: string;
    protocol: string;
    state?: string;
    ssl?: boolean;
    channels?: number;
    connected_at?: number;
    timeout?: number;
    frame_max?: number;
    auth_mechanism?: string;
    client_properties?: Table;
  }
  interface Channel extends Named, Traffic {
    user: string;
    confirm?: boolean;
    transactional?: boolean;
    prefetch_count?: number;
    consumer_count?: number;
    messages_unacknowledged?: number;
    messages_uncommitted?: number;
    connection_details?: { name?: string };
    consumer_details?: Consumer[];
  }
  interface Consumer {
    consumer_tag: string;
    queue: Named;
    channel_details: { name?: string };
    ack_required: boolean;
    exclusive: boolean;
    active?: boolean;
    prefetch_count: number;
    arguments: Table;
  }

  interface User { name: string; tags: string[]; password_hash?: string; hashing_algorithm?: string }
  interface VHost extends Depth, Traffic { name: string; description?: string; tags?: string[]; default_queue_type?: string }
  interface Permission { user: string; vhost: string; configure: string; write: string; read: string }
  interface TopicPermission { user: string; vhost: string; exchange: string; write: string; read: string }
  interface Limits { vhost?: string; user?: string; value: Record<string, number> }
  interface Policy extends Named { pattern: string; "apply-to": string; priority: number; definition: Table }
  interface Parameter extends Named { value: Table }
  interface Shovel extends Named { state: string; reason?: string; last_error?: string; forwarded?: number; parked?: number; pending?: number }

  interface Message {
    id: string;
    enqueued_at: string | number;
    exchange: string;
    routing_key: string;
    properties: Table & { headers?: Table };
    payload: string;
    payload_encoding: "string" | "base64";
    payload_bytes: number;
  }
  interface Peek { messages: Message[]; scanned: number; next?: string }
  interface ReplayStep { id: string; queue?: string; exchange?: string; routing_key?: string; problem?: string }
  interface Replay { steps: ReplayStep[] }
  interface Hop {
    exchange: string;
    type: string;
    bindings: number;
    matched: Binding[];
    missed: Binding[];
    alternate?: string;
    delay_ms?: number;
    reason?: string;
  }
  interface Explanation { routed: boolean; queues: string[]; full: string[]; hops: Hop[] }
  interface Unroutable { exchange: string; routing_key: string; count: number; last: string | number }
}
