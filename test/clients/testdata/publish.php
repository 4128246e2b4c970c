<?php
// Usage: publish.php WAY URL FIELDS <BODY. Prints the status of the answer.
declare(strict_types=1);

[, $way, $url, $json] = $argv;
$fields = json_decode($json, true, flags: JSON_THROW_ON_ERROR);
$body = stream_get_contents(STDIN);

function post_with_curl(string $url, array|string $content): int
{
    $curl = curl_init($url);
    curl_setopt_array($curl, [
        CURLOPT_USERPWD => 'guest:guest',
        CURLOPT_POSTFIELDS => $content,
        CURLOPT_NOPROXY => '*',
    ]);
    curl_exec($curl);
    return curl_getinfo($curl, CURLINFO_RESPONSE_CODE);
}

function post_with_stream(string $url, array $form): int
{
    echo file_get_contents($url, context: stream_context_create(['http' => [
        'method' => 'POST',
        'header' => [
            'Authorization: Basic ' . base64_encode('guest:guest'),
            'Content-Type: application/x-www-form-urlencoded',
        ],
        'content' => http_build_query($form),
        'ignore_errors' => true,
    ]]));
    return (int) explode(' ', $http_response_header[0])[1];
}

echo match ($way) {
    'array' => post_with_curl($url, ['body' => $body] + $fields),
    'string' => post_with_curl($url . '&' . http_build_query($fields), $body),
    'stream' => post_with_stream($url, ['body' => $body] + $fields),
};
