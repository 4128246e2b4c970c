<?php

declare(strict_types=1);

/** A request that was refused, or still failed after every attempt. The code is the HTTP status, or 0. */
final class PosternException extends RuntimeException
{
    /**
     * @param bool $maybePublished whether a queue may have the message, or some of the batch
     * @param list<array{index: int, status: int, outcome: string, detail: string}> $failures a batch's unconfirmed messages
     */
    public function __construct(
        string $message,
        int $status,
        public readonly bool $maybePublished,
        public readonly array $failures = [],
    ) {
        parent::__construct($message, $status);
    }
}

/**
 * Publishes through Postern's gateway. It needs PHP 8.1 and nothing else, not even curl.
 *
 * An option is any of the gateway's, such as 'priority' => 5 or 'headers' => ['shop' => 7].
 * A failure that may pass is retried under one idempotency key, so nothing is queued twice.
 * Give a key of your own, such as an order's number, to make running the script again safe too.
 */
final class Postern
{
    private const MAY_PASS = [0, 408, 429, 502, 503, 504];
    private const LONGEST_PAUSE = 5;

    public function __construct(
        private readonly string $url = 'http://localhost:8000',
        private readonly string $user = 'guest',
        #[SensitiveParameter]
        private readonly string $password = 'guest',
        private readonly string $vhost = '/',
        private readonly string $exchange = '',
        private readonly int $attempts = 6,
        private readonly float $timeout = 15,
    ) {
    }

    /** @param array<string, scalar|array<string, mixed>> $options */
    public function publish(string $routingKey, string $body, array $options = [], ?string $key = null): void
    {
        $this->retry($routingKey, $body, $options, $key);
    }

    /**
     * Has the message routed after this many seconds, or at this time.
     *
     * @param array<string, scalar|array<string, mixed>> $options
     */
    public function delay(string $routingKey, string $body, int|float|DateTimeInterface $when, array $options = [], ?string $key = null): void
    {
        $delay = $when instanceof DateTimeInterface ? $when->format(DATE_RFC3339_EXTENDED) : sprintf('%.3Fs', $when);
        $this->retry($routingKey, $body, ['delay' => $delay] + $options, $key);
    }

    /**
     * Publishes up to 10,000 messages in one request.
     *
     * @param array<string> $bodies
     * @param array<string, scalar|array<string, mixed>> $options
     */
    public function batch(string $routingKey, array $bodies, array $options = [], ?string $key = null): void
    {
        $messages = array_map(static fn (string $body): array => ['body_base64' => base64_encode($body)], array_values($bodies));
        $this->retry($routingKey, json_encode($messages, JSON_THROW_ON_ERROR), ['batch' => 'json'] + $options, $key);
    }

    /**
     * Returns a worker's reply. It is tried once, because a lost reply cannot be had again.
     *
     * @param array<string, scalar|array<string, mixed>> $options
     */
    public function call(string $routingKey, string $body, float $seconds = 5, array $options = []): string
    {
        $options = ['reply' => sprintf('%.3Fs', $seconds)] + $options;
        return $this->post($routingKey, $body, $options, [], $this->timeout + $seconds, $retryAfter);
    }

    /** @param array<string, scalar|array<string, mixed>> $options */
    private function retry(string $routingKey, string $body, array $options, ?string $key): void
    {
        // Encoded, a key cannot break out of its header.
        $headers = ['Idempotency-Key: ' . ($key === null || $key === '' ? bin2hex(random_bytes(16)) : rawurlencode($key))];
        $maybePublished = false;
        for ($attempt = 1;; $attempt++) {
            try {
                $this->post($routingKey, $body, $options, $headers, $this->timeout, $retryAfter);
                return;
            } catch (PosternException $e) {
                $maybePublished = $maybePublished || $e->maybePublished;
                $statuses = array_column($e->failures, 'status') ?: [$e->getCode()];
                if ($attempt >= $this->attempts || array_diff($statuses, self::MAY_PASS) !== [] || $retryAfter > self::LONGEST_PAUSE) {
                    throw new PosternException($e->getMessage(), $e->getCode(), $maybePublished, $e->failures);
                }
                usleep((int) (1e6 * max($retryAfter, min(0.05 * 2 ** $attempt, self::LONGEST_PAUSE))));
            }
        }
    }

    /**
     * @param array<string, scalar|array<string, mixed>> $options
     * @param list<string> $headers
     * @param-out int $retryAfter the seconds that the server asks to be left alone
     */
    private function post(string $routingKey, string $body, array $options, array $headers, float $timeout, ?int &$retryAfter): string
    {
        $retryAfter = 0;
        if (is_array($options['headers'] ?? null)) {
            $options['headers'] = json_encode((object) $options['headers'], JSON_THROW_ON_ERROR | JSON_PRESERVE_ZERO_FRACTION);
        }
        $path = rawurlencode($this->vhost === '/' ? '-' : $this->vhost) . '/' . rawurlencode($this->exchange === '' ? '-' : $this->exchange);
        $query = http_build_query(['routing_key' => $routingKey, 'raw' => true] + $options, '', '&');
        $context = stream_context_create(['http' => [
            'method' => 'POST',
            'header' => [
                ...$headers,
                'Authorization: Basic ' . base64_encode("$this->user:$this->password"),
                'Content-Type: application/octet-stream',
                'Content-Length: ' . strlen($body),
            ],
            'content' => $body,
            'timeout' => $timeout,
            'follow_location' => 0,
            'ignore_errors' => true, // or the body of an error is thrown away
        ]]);
        $stream = @fopen(rtrim($this->url, '/') . "/$path?$query", 'rb', false, $context);
        if ($stream === false) {
            throw new PosternException('no answer: ' . (error_get_last()['message'] ?? 'the connection failed'), 0, true);
        }
        $answer = (string) stream_get_contents($stream);
        $head = implode("\n", (array) stream_get_meta_data($stream)['wrapper_data']);
        fclose($stream);

        $field = static fn (string $start): ?string => preg_match("~^$start +(.*)~mi", $head, $match) === 1 ? $match[1] : null;
        $status = (int) $field('HTTP/\S+');
        if (strlen($answer) < (int) $field('Content-Length:')) {
            throw new PosternException('the answer was cut short', 0, true);
        }
        if (in_array($status, isset($options['reply']) ? [200] : [202, 204], true)) {
            return $answer;
        }
        $retryAfter = (int) $field('Retry-After:');
        /** @var array{detail?: string, outcome?: string, failures?: list<array{index: int, status: int, outcome: string, detail: string}>} $problem */
        $problem = (array) json_decode($answer, true);
        throw new PosternException(
            "$status: " . ($problem['detail'] ?? 'this is not from the gateway'),
            $status,
            !in_array($problem['outcome'] ?? null, ['refused', 'not_sent'], true),
            $problem['failures'] ?? [],
        );
    }
}
