<?php

// Publishes one message for each job on standard input, and prints the
// nanoseconds from connecting to confirmed. As under PHP-FPM, the process lives
// on and its connections do not.

declare(strict_types=1);

final class Job
{
    public function __construct(
        public readonly int $size,
        public readonly string $url,
        public readonly string $socket,
        public readonly string $host,
        public readonly int $port,
        public readonly string $vhost,
        public readonly string $login,
        public readonly string $password,
        public readonly string $queue,
    ) {
    }
}

function timeCurl(Job $job, string $body): int
{
    $start = (int) hrtime(true);
    $curl = curl_init($job->url) ?: throw new RuntimeException('curl did not start');
    curl_setopt_array($curl, [
        CURLOPT_POSTFIELDS => $body,
        CURLOPT_HTTPHEADER => ['Content-Type: application/octet-stream'],
        CURLOPT_RETURNTRANSFER => true,
        CURLOPT_NOPROXY => '*',
        CURLOPT_TIMEOUT => 10,
    ]);
    if ($job->socket !== '') {
        curl_setopt($curl, CURLOPT_UNIX_SOCKET_PATH, $job->socket);
    }
    $answer = curl_exec($curl);
    $took = (int) hrtime(true) - $start;
    if (curl_getinfo($curl, CURLINFO_RESPONSE_CODE) !== 204) {
        throw new RuntimeException('not confirmed: ' . curl_error($curl) . $answer);
    }
    return $took;
}

function timeAmqp(Job $job, string $body): int
{
    $start = (int) hrtime(true);
    $connection = new AMQPConnection([
        'host' => $job->host,
        'port' => $job->port,
        'vhost' => $job->vhost,
        'login' => $job->login,
        'password' => $job->password,
    ]);
    $connection->connect();
    $channel = new AMQPChannel($connection);
    $channel->confirmSelect();
    $channel->setConfirmCallback(
        static fn (): bool => false, // Stop waiting.
        static fn (): bool => throw new RuntimeException('the broker nacked a message'),
    );
    (new AMQPExchange($channel))->publish($body, $job->queue, AMQP_NOPARAM, ['delivery_mode' => 2]);
    $channel->waitForConfirm(10);
    $took = (int) hrtime(true) - $start;
    $connection->disconnect();
    return $took;
}

while (($line = fgets(STDIN)) !== false) {
    /** @var array{size: int, url: string, socket: string, host: string, port: int, vhost: string, login: string, password: string, queue: string} $fields */
    $fields = json_decode($line, true, flags: JSON_THROW_ON_ERROR);
    $job = new Job(...$fields);
    $body = str_repeat('x', $job->size);
    echo $job->url !== '' ? timeCurl($job, $body) : timeAmqp($job, $body), "\n";
}
