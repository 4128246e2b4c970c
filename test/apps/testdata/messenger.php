<?php
// Wires Symfony Messenger as the framework does, runs a worker, and prints what became of each message.
declare(strict_types=1);

require 'Symfony/Component/Messenger/autoload.php';
require 'Symfony/Component/EventDispatcher/autoload.php';
require_once 'Symfony/Contracts/Service/autoload.php';

use Psr\Container\ContainerInterface;
use Symfony\Component\EventDispatcher\EventDispatcher;
use Symfony\Component\Messenger\Bridge\Amqp\Transport\AmqpTransportFactory;
use Symfony\Component\Messenger\Event\WorkerMessageFailedEvent;
use Symfony\Component\Messenger\Event\WorkerRunningEvent;
use Symfony\Component\Messenger\EventListener\SendFailedMessageForRetryListener;
use Symfony\Component\Messenger\Handler\HandlersLocator;
use Symfony\Component\Messenger\MessageBus;
use Symfony\Component\Messenger\Middleware\HandleMessageMiddleware;
use Symfony\Component\Messenger\Middleware\SendMessageMiddleware;
use Symfony\Component\Messenger\Retry\MultiplierRetryStrategy;
use Symfony\Component\Messenger\Stamp\DelayStamp;
use Symfony\Component\Messenger\Transport\Sender\SendersLocator;
use Symfony\Component\Messenger\Transport\Serialization\PhpSerializer;
use Symfony\Component\Messenger\Worker;
use Symfony\Contracts\Service\ServiceLocatorTrait;

final class Job
{
    public float $due;

    public function __construct(public string $name, public int $failures = 0, public int $leastMilliseconds = 0)
    {
        // The broker counts in whole milliseconds, at each of up to two waits.
        $this->due = microtime(true) + ($leastMilliseconds - 2) / 1000;
    }
}

function locator(object $service): ContainerInterface
{
    return new class (['async' => fn () => $service]) implements ContainerInterface {
        use ServiceLocatorTrait;
    };
}

$attempts = $outcomes = [];
$handler = function (Job $job) use (&$attempts, &$outcomes): void {
    $attempt = $attempts[$job->name] = ($attempts[$job->name] ?? 0) + 1;
    if ($attempt <= $job->failures) {
        throw new RuntimeException('not yet');
    }
    $timing = microtime(true) < $job->due ? ', early' : ', not early';
    $outcomes[$job->name] = "handled at attempt $attempt" . ($job->leastMilliseconds > 0 ? $timing : '');
};

$transport = (new AmqpTransportFactory())->createTransport(getenv('BROKER_URL'), [], new PhpSerializer());
$bus = new MessageBus([
    new SendMessageMiddleware(new SendersLocator([Job::class => ['async']], locator($transport))),
    new HandleMessageMiddleware(new HandlersLocator([Job::class => [$handler]])),
]);

$bus->dispatch(new Job('delayed', leastMilliseconds: 500), [new DelayStamp(500)]);
$bus->dispatch(new Job('immediate'));
$bus->dispatch(new Job('flaky', failures: 2, leastMilliseconds: 100 + 200));
$bus->dispatch(new Job('hopeless', failures: PHP_INT_MAX));

$events = new EventDispatcher();
$retries = new MultiplierRetryStrategy(maxRetries: 2, delayMilliseconds: 100, multiplier: 2);
$events->addSubscriber(new SendFailedMessageForRetryListener(locator($transport), locator($retries)));
$events->addListener(WorkerMessageFailedEvent::class, function (WorkerMessageFailedEvent $event) use (&$attempts, &$outcomes): void {
    $name = $event->getEnvelope()->getMessage()->name;
    if (!$event->willRetry()) {
        $outcomes[$name] = "given up at attempt $attempts[$name]";
    }
});
$events->addListener(WorkerRunningEvent::class, function (WorkerRunningEvent $event) use (&$outcomes): void {
    if (count($outcomes) === 4) {
        $event->getWorker()->stop();
    }
});
(new Worker(['async' => $transport], $bus, $events))->run(['sleep' => 10_000]);

foreach (['immediate', 'delayed', 'flaky', 'hopeless'] as $name) {
    echo "$name: $outcomes[$name]\n";
}
echo 'left in the queue: ', $transport->getMessageCount(), "\n";
