<?php

declare(strict_types=1);

require __DIR__ . '/../../../examples/php/Postern.php';

// As frameworks do.
set_error_handler(static fn (int $level, string $text): bool => error_reporting() & $level ? throw new ErrorException($text) : false);

function attempt(callable $action): void
{
    try {
        $action();
        echo "ok\n";
    } catch (PosternException $e) {
        echo $e->getCode(), ' ', json_encode([$e->maybePublished, array_column($e->failures, 'index')]), "\n";
    }
}

$postern = new Postern(getenv('POSTERN_HTTP_URL'), 'ann', getenv('POSTERN_PASSWORD'));
attempt(fn () => $postern->publish('a/b ?', "\0\xff&body=", ['headers' => ['n' => 1 << 40]], "order\r\n7"));
attempt(fn () => $postern->publish('a/b ?', "\0\xff&body=", ['headers' => ['n' => 1 << 40]], "order\r\n7"));
attempt(fn () => $postern->publish('a/b ?', 'another', [], "order\r\n7"));
attempt(fn () => $postern->publish('a/b ?', ''));
attempt(fn () => $postern->batch('a/b ?', []));
attempt(fn () => $postern->batch('a/b ?', ['k' => "\xff", 'l' => '']));
attempt(fn () => $postern->delay('a/b ?', 'due', new DateTimeImmutable('now', new DateTimeZone('+02:00'))));
attempt(fn () => $postern->publish('missing', 'x'));
attempt(fn () => $postern->publish('missing', 'x', ['mandatory' => false]));
attempt(fn () => $postern->batch('short', ['fits', 'does not']));
attempt(fn () => $postern->call('nobody', 'ping', 0.05));
