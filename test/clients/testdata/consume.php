<?php
// Usage: consume.php HOST PORT QUEUE. Takes one message and prints it as JSON.
declare(strict_types=1);

require 'PhpAmqpLib/autoload.php';

use PhpAmqpLib\Connection\AMQPStreamConnection;
use PhpAmqpLib\Message\AMQPMessage;

[, $host, $port, $queue] = $argv;
$connection = new AMQPStreamConnection($host, (int) $port, 'guest', 'guest');
$channel = $connection->channel();
$channel->basic_consume($queue, callback: function (AMQPMessage $message): void {
    $properties = $message->get_properties();
    $properties['headers'] = $properties['application_headers']->getNativeData();
    unset($properties['application_headers']);
    echo json_encode(['body' => base64_encode($message->getBody()), 'properties' => $properties], JSON_THROW_ON_ERROR);
    $message->ack();
    $message->getChannel()->basic_cancel($message->getConsumerTag());
});
while ($channel->is_consuming()) {
    $channel->wait();
}
$connection->close();
