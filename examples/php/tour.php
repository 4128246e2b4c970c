<?php

// tour.php [RPC_QUEUE]: leaves four messages in the queue "tour", and calls a worker if there is one.

declare(strict_types=1);

require __DIR__ . '/Postern.php';

$postern = new Postern(
    getenv('POSTERN_HTTP_URL') ?: 'http://localhost:8000',
    getenv('POSTERN_USER') ?: 'guest',
    getenv('POSTERN_PASSWORD') ?: 'guest',
);

try {
    $postern->publish('tour', '{"order":7}', ['declare' => true, 'content_type' => 'application/json', 'headers' => ['shop' => 3]]);
    $postern->batch('tour', ['one', "two\nlines"]);
    $postern->delay('tour', 'later', 0.5);
    if (isset($argv[1])) {
        echo $postern->call($argv[1], 'ping');
    }
} catch (PosternException $e) {
    fwrite(STDERR, $e->getMessage() . ($e->maybePublished ? " (it may have been published)\n" : "\n"));
    exit(1);
}
